// Nearest (TAPS 1), linear (2) and cubic (4) interpolation.

// The weights of the taps around a point that lies `t` past a pixel.
vec4 tap_weights(float t) {
#if TAPS == 4
    const float a = -0.75;
    const vec2 near = vec2(t, 1 - t);
    const vec2 far = near + 1;
    const vec2 near_weights = ((a + 2) * near - (a + 3)) * near * near + 1;
    const vec2 far_weights = a * (((far - 5) * far + 8) * far - 4);
    return vec4(far_weights.x, near_weights, far_weights.y);
#else
    return TAPS == 2 ? vec4(1 - t, t, 0, 0) : vec4(1);
#endif
}
