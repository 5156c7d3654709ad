// From an index in the result to an element of a strided operand. _pieces.py fills in the rows:
//   operand = (added to the index, element at index 0, first row of its axes, number of axes)
//   axis = (extent, multiplier, shift, stride), innermost first, two at least
// Sums wrap, which is how a negative stride works.

struct Place {
    uint element;
    uint left_in_row;    // indexes until the innermost axis starts again
    uint left_in_plane;  // the same for the two innermost axes together
};

// Returns index % extent and leaves index / extent, by Granlund and Montgomery's multiplier.
// Indexes are under 2^31, so the sum does not overflow.
uint take_coordinate(inout uint index, uvec4 axis) {
    uint high, low;
    umulExtended(index, axis.y, high, low);
    uint quotient = (high + index) >> axis.z;
    uint coordinate = index - quotient * axis.x;
    index = quotient;
    return coordinate;
}

Place locate(uvec4 operand, uint index) {
    uvec4 columns = parameters[operand.z], rows = parameters[operand.z + 1u];
    index += operand.x;
    uint column = take_coordinate(index, columns);
    uint row = take_coordinate(index, rows);
    uint element = operand.y + column * columns.w + row * rows.w;
    for (uint i = 2u; i < operand.w; ++i) {
        uvec4 axis = parameters[operand.z + i];
        element += take_coordinate(index, axis) * axis.w;
    }
    return Place(element, columns.x - column, (rows.x - row) * columns.x - column);
}
