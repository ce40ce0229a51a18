"""`opwright first-run`: every check and benchmark of a new device, within a time limit."""
