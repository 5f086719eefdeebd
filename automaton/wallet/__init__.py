"""The only package that touches the private key."""
