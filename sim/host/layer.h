namespace stickler::host {}
