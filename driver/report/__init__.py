"""What `explain` says: `facts.py` gathers it, and `views.py` shows it."""
