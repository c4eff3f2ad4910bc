#include <assert.h>
#include <stdio.h>

#include "shapes.h"

int main(void) {
    double area;
    int8_t ways[] = {shapes_Way_North, shapes_Way_West}, turned[2], tag;
    int64_t code;

    assert(shapes_area(shapes_Shape_Rect, 0, 2, 3, &area) == SHAPES_OK && area == 6);
    assert(shapes_turns(2, ways, turned) == SHAPES_OK);
    assert(turned[0] == shapes_Way_East && turned[1] == shapes_Way_North);
    assert(shapes_code('a', &tag, &code) == SHAPES_OK && tag == shapes_Maybe_Just && code == 97);
    assert(shapes_code('?', &tag, &code) == SHAPES_OK && tag == shapes_Maybe_Nothing);

    assert(shapes_area(2, 0, 0, 0, &area) == SHAPES_INVALID_ARGUMENT);
    assert(shapes_code(0x110000, &tag, &code) == SHAPES_INVALID_ARGUMENT);
    assert(shapes_turns(2, NULL, turned) == SHAPES_INVALID_ARGUMENT);
    ways[1] = -1;
    assert(shapes_turns(2, ways, turned) == SHAPES_INVALID_ARGUMENT);
    puts(shapes_error());
    return 0;
}
