"""What all models share: parameters, the likelihood protocol and its defaults."""
