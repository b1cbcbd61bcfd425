"""The paper's word models: their inventory, alignment and decoding."""
