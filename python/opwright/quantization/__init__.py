"""opwright.quantize, and the layers that it makes."""
