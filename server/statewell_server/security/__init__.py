"""Who is calling: tokens and TLS."""
