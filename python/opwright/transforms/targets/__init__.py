"""What a transform acts on: an image, a mask or boxes, each with its own arithmetic."""
