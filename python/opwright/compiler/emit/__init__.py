"""Prints a schedule as C. The decisions are made here and in the passes; templates only print."""
