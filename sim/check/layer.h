namespace stickler::check {}
