"""Draws the shapes on which accuracy is judged, and the page that reports it."""
