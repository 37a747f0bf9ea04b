"""Handing reviews over, merging them, consensus, and the page of agreement."""
