#pragma once

#include <concepts>
#include <type_traits>

// The JSON schema is stated once for the writer and the reader, by a `visit_fields` for each
// record. docs/json.md describes it.
//
// `json.field` is left out while its value is unknown or empty. `json.always` is written even then,
// for the convenience of scripts. `json.required` must also be there to be read. `json.merged` puts
// a record's fields among its owner's, and takes the key whose presence says that it is there.
// `json.unless` is left out while it has the given value.
namespace headroom {

template <class T, class Record>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Record>;

}  // namespace headroom
