"""Code for sizes that fit together, which a call tries first."""
