"""Searches a history: backfill covers it, and blame names the commits that changed it."""
