//! Support vector machines, primal and dual, with the duality gap checked to be zero.
