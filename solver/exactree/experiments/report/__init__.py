"""The report of a batch: its `tables` and `charts`, and the `page` that holds them."""
