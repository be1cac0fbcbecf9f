"""The neural architectures. Each maps standardised inputs to (OSNR in standard units or None, logits)."""
