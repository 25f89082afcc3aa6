"""Searches under way on a live server: their pages, and when each has been read far enough."""
