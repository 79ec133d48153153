namespace stickler::report {}
