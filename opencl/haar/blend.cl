// This equals `blend` in src/models/common/bilinear.rs. A tap is a pixel, and the weight of the
// next from 0 to 256.
static uchar blend(global const uchar* pixels, uint width, uint height, uint2 across, uint2 down) {
    global const uchar* upper = pixels + (size_t)down.x * width + across.x;
    global const uchar* lower = upper + (down.x + 1 < height ? width : 0);
    const uint right = across.x + 1 < width;
    const uint above = upper[0] * (256 - across.y) + upper[right] * across.y;
    const uint below = lower[0] * (256 - across.y) + lower[right] * across.y;
    return (above * (256 - down.y) + below * down.y + 32768) >> 16;
}
