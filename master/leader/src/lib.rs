//! What a master decides: admission, permissions, dispatch and views.
