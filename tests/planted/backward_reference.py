"""The gate holds this operator to the slopes of the forward reference, so it has none here."""
