"""The front end as `arr check` and editors run it: it goes on after an error, and keeps notes."""
