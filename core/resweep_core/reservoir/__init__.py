"""The recurrent network: its weights, its dynamics and sensitivity adjustment."""
