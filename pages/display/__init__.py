"""Putting blocks, progress and messages on screen."""
