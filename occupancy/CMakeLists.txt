add_part(occupancy)
