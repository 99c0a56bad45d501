//! Cards follow the project, or the person is told where they are.
