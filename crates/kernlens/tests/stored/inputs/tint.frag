#version 310 es
precision mediump float;
uniform sampler2D image;
uniform vec4 tint;
in vec2 at;
out vec4 colour;
void main() { colour = texture(image, at) * tint; }
