"""The passes, in the order that `schedule` runs them."""
