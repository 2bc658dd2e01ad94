"""What the commands do, free of Hydra and of printing."""
