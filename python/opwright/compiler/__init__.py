"""From loops over tensors to a native library. Nothing here knows of torch."""
