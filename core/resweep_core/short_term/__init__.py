"""Short-term memory learned by a local rule (Shibata, Okabe and Ito, 1997)."""
