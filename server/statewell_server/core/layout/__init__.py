"""How each kind of thing is stored in rows. All of it is part of the stored format."""
