"""Figures for a journal: arrays in, a matplotlib Figure out. Importing any module here loads matplotlib."""
