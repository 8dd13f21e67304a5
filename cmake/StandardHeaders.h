// Precompiled for every file that does not use MLIR.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include <nlohmann/json.hpp>

/// Instantiates here, once, what nearly every file needs of the JSON library.
inline std::string lhInstantiateJson(const nlohmann::ordered_json &given) {
  nlohmann::ordered_json json = {{"text", "a"}, {"number", int64_t{1}}, {"real", 1.0}};
  json.update(given);
  json["list"].push_back(given.at("text").get<std::string>());
  json["list"].push_back(given.at(0).get<int64_t>() + given.at(1).get<double>());
  for (const auto &item : given.items())
    json[item.key()] = item.value() == json || item.value().get<bool>();
  return json.dump();
}
