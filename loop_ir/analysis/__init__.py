"""Questions about loops. Nothing here changes any."""
