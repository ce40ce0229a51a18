"""The torch.compile backends. Importing this package imports torch."""
