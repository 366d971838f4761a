"""Rankings from files, and to them."""
