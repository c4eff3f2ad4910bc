"""Text to typed HIR. `api.py` is the way in, and `modules.py` runs the passes on each module.

text --parse/--> syntax tree --resolve/--> resolved tree --infer/--> HIR
"""
