"""Lay one section of a block over another."""
