#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>

#include "core/error.h"

namespace tessera {

/// A vector of at most `Capacity` elements that never allocates, which keeps planning cheap.
template <class T, int Capacity>
class SmallVector {
public:
    using value_type = T;

    SmallVector() = default;
    SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}
    SmallVector(const T* first, const T* last) {
        for (; first != last; ++first) push_back(*first);
    }
    static SmallVector filled(int count, const T& value) {
        SmallVector result;
        for (int i = 0; i < count; i++) result.push_back(value);
        return result;
    }

    int size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T& operator[](int i) { return items_[i]; }
    const T& operator[](int i) const { return items_[i]; }
    T& back() { return items_[size_ - 1]; }
    const T& back() const { return items_[size_ - 1]; }
    T* begin() { return items_.data(); }
    T* end() { return items_.data() + size_; }
    const T* begin() const { return items_.data(); }
    const T* end() const { return items_.data() + size_; }

    void push_back(const T& item) {
        if (size_ == Capacity) fail("more than ", Capacity, " axes or items in one list");
        items_[size_++] = item;
    }
    void pop_back() { size_--; }
    void insert(int at, const T& item) {
        push_back(item);
        std::rotate(begin() + at, end() - 1, end());
    }
    void erase(int at) {
        std::rotate(begin() + at, begin() + at + 1, end());
        size_--;
    }

    friend bool operator==(const SmallVector& a, const SmallVector& b) {
        return std::equal(a.begin(), a.end(), b.begin(), b.end());
    }

private:
    std::array<T, Capacity> items_{};
    int size_ = 0;
};

}  // namespace tessera
