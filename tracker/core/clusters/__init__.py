"""The search's last move: before a band that stands well over the floor is called noise, fit it jointly."""
