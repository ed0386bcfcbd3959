"""Gives `Array` its operators and numpy's methods."""
