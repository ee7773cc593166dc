#include "support/device.h"

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <cstring>
#include <numeric>
#include <thread>

#include "core/error.h"

namespace tessera {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint32_t words = 64;
constexpr size_t bytes = words * sizeof(uint32_t);

/// Adds STEP and a push constant to each word.
ShaderVariant adder(int step = 0) {
    return {.file = "adder", .preamble = text("#define STEP ", step, "u\n"), .bindings = 1, .source = R"(#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data { uint data[]; };
        layout(push_constant) uniform Constants { uint amount; };
        void main() { data[gl_GlobalInvocationID.x] += amount + STEP; })"};
}

const Pipeline& pipeline(Device& device, const ShaderVariant& variant) { return *device.pipelines({&variant, 1})[0]; }

BufferRange whole(const std::shared_ptr<Buffer>& buffer) { return {buffer.get(), 0, buffer->size()}; }

void add(CommandList& list, const Pipeline& adder, const std::shared_ptr<Buffer>& buffer, uint32_t amount) {
    list.dispatch(adder, std::array{whole(buffer)}, std::array{amount}, {1, 1, 1});
}

void run(CommandList& list) {
    list.submit();
    list.wait();
}

std::vector<uint32_t> contents(const std::shared_ptr<Buffer>& buffer) {
    buffer->invalidate();
    std::vector<uint32_t> result(buffer->size() / sizeof(uint32_t));
    std::memcpy(result.data(), buffer->mapped(), buffer->size());
    return result;
}

/// Counts to `steps` in a new buffer, one dispatch at a time.
std::vector<uint32_t> count_to(Device& device, int steps) {
    const auto buffer = device.create_buffer(bytes, Memory::Download);
    const auto list = device.create_command_list();
    list->begin();
    list->fill(whole(buffer), 0);
    for (int i = 0; i < steps; i++) {
        i % 100 == 50 ? list->cut() : list->barrier();
        add(*list, pipeline(device, adder()), buffer, 1);
    }
    list->end();
    run(*list);
    return contents(buffer);
}

TEST(Device, IsSharedPerGpuAndMask) {
    EXPECT_EQ(test_device(), test_device());
    EXPECT_NE(test_device(), test_device("no_fp16"));
    EXPECT_EQ(test_device()->name(), list_devices().at(0).identity.name);
    EXPECT_THAT([] { open_device(99); }, ThrowsMessage<Error>(HasSubstr("no GPU 99")));
    EXPECT_THAT([] { test_device("no_fp61"); }, ThrowsMessage<Error>(HasSubstr("no_fp61")));
}

TEST(Device, BaselineMaskLeavesWhatVulkan11Guarantees) {
    const auto device = test_device("baseline");
    const Capabilities& can = device->capabilities();
    EXPECT_EQ(can.shared_bytes, 16384);
    EXPECT_EQ(can.max_bindings, 4);
    EXPECT_FALSE(can.fp16_storage || can.buffer_addresses || can.subgroup_shuffle);
    EXPECT_TRUE(can.khr_shapes.empty());
    EXPECT_THAT(count_to(*device, 3), Each(3));
}

TEST(CommandList, OrdersDispatchesAcrossBarriersCutsAndDescriptorPools) {
    EXPECT_THAT(count_to(*test_device(), 300), Each(300));
}

TEST(CommandList, ReplaysAndRecordsAgain) {
    const auto device = test_device();
    const auto input = device->create_buffer(bytes, Memory::Upload);
    const auto work = device->create_buffer(bytes, Memory::Device);
    const auto other = device->create_buffer(bytes, Memory::Device);
    const auto output = device->create_buffer(bytes, Memory::Download);
    EXPECT_EQ(work->mapped(), nullptr);
    EXPECT_TRUE(work->is_device_local());
    const auto list = device->create_command_list();
    for (const uint32_t amount : {5U, 7U}) {
        list->begin();
        list->copy(whole(input), whole(work));
        list->barrier();
        add(*list, pipeline(*device, adder()), work, amount);
        list->barrier();
        add(*list, pipeline(*device, adder()), other, 0);
        list->copy(whole(work), whole(output));  // behind the barrier, though a dispatch came between
        list->end();
        for (const uint32_t value : {10U, 20U}) {
            std::fill_n(reinterpret_cast<uint32_t*>(input->mapped()), words, value);
            input->flush();
            run(*list);
            EXPECT_THAT(contents(output), Each(value + amount));
        }
    }
}

TEST(CommandList, ReachesBuffersByAddressInFullSubgroups) {
    for (const char* mask : {"", "vulkan11"}) {
        const auto device = test_device(mask);
        const Capabilities& can = device->capabilities();
        if (!can.buffer_addresses || !can.subgroup_arithmetic) GTEST_SKIP() << "no addresses or no subgroups";
        const ShaderVariant lanes{.file = "lanes", .full_subgroups = true, .source = R"(#version 450
            #extension GL_EXT_buffer_reference : require
            #extension GL_KHR_shader_subgroup_arithmetic : require
            layout(local_size_x = 128) in;
            layout(buffer_reference, buffer_reference_align = 4) buffer Data { uint at[]; };
            layout(push_constant) uniform Constants { Data data; };
            void main() { data.at[gl_LocalInvocationID.x] = subgroupAdd(1u); })"};
        const auto buffer = device->create_buffer(2 * bytes, Memory::Download);
        EXPECT_EQ(buffer->address() % 256, 0);
        const auto list = device->create_command_list();
        list->begin();
        list->dispatch(pipeline(*device, lanes), {}, std::bit_cast<std::array<uint32_t, 2>>(buffer->address()),
                       {1, 1, 1});
        list->end();
        run(*list);
        EXPECT_THAT(contents(buffer), Each(can.subgroup_size));
    }
}

TEST(CommandList, TimestampsStartAtZeroAndRise) {
    const auto device = test_device();
    const auto buffer = device->create_buffer(1 << 20, Memory::Device);
    const auto list = device->create_command_list();
    list->begin();
    list->timestamp();
    list->fill(whole(buffer), 1);
    list->timestamp();
    list->end();
    for (int i = 0; i < 2; i++) {
        run(*list);
        EXPECT_THAT(list->timestamps(), ElementsAre(0, testing::Gt(0)));
    }
}

TEST(CommandList, RefusesWhatTheDeviceCannotDo) {
    const auto device = test_device("baseline");
    const Pipeline& shader = pipeline(*device, adder());
    const auto buffer = device->create_buffer(1024, Memory::Device);
    const auto list = device->create_command_list();
    list->begin();
    const auto dispatch = [&](BufferRange range, uint32_t groups) {
        return [&, range, groups] { list->dispatch(shader, {&range, 1}, std::array{0U}, {groups, 1, 1}); };
    };
    EXPECT_THAT(dispatch({buffer.get(), 0, 256}, 65536), ThrowsMessage<Error>(HasSubstr("65536 workgroups")));
    EXPECT_THAT(dispatch({buffer.get(), 16, 256}, 1), ThrowsMessage<Error>(HasSubstr("multiple of 256")));
    EXPECT_THAT(dispatch({buffer.get(), 768, 512}, 1), ThrowsMessage<Error>(HasSubstr("do not fit")));
    EXPECT_THAT([&] { list->submit(); }, ThrowsMessage<Error>(HasSubstr("before its end")));
}

TEST(CommandList, ManyThreadsShareADeviceAndCompileEachVariantOnce) {
    const auto device = test_device();
    pipeline(*device, adder());
    const int64_t before = device->counters().pipelines_created;
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; i++) {
        threads.emplace_back([&] {
            const auto found = device->pipelines(std::array{adder(1), adder(2), adder(1)});
            EXPECT_EQ(found[0], found[2]);
            EXPECT_NE(found[0], found[1]);
            EXPECT_THAT(count_to(*device, 20), Each(20));
        });
    }
    threads.clear();
    EXPECT_EQ(device->counters().pipelines_created - before, 2);
}

TEST(Validation, AMissingBarrierFailsTheTest) {
    const auto device = test_device();
    const auto buffer = device->create_buffer(bytes, Memory::Device);
    const auto list = device->create_command_list();
    const Pipeline& shader = pipeline(*device, adder());
    testing::TestPartResultArray failures;
    {
        const testing::ScopedFakeTestPartResultReporter catcher(&failures);
        list->begin();
        list->fill(whole(buffer), 0);
        add(*list, shader, buffer, 1);
    }
    if (failures.size() == 0) GTEST_SKIP() << "the validation layer is off";
    EXPECT_THAT(failures.GetTestPartResult(0).message(), HasSubstr("SYNC-HAZARD"));
}

TEST(Upload, FillsSmallAndLargeRangesThroughBoundedStaging) {
    const auto device = test_device();
    const std::array<size_t, 5> sizes{4, 20 << 20, 1000, 20 << 20, (40 << 20) + 12};
    const size_t total = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
    const auto target = device->create_buffer(total, Memory::Download);
    std::vector<Device::Upload> uploads;
    size_t offset = 0;
    for (const size_t size : sizes) {
        uploads.push_back({{target.get(), offset, size}, [=](std::byte* to) {
                               auto* first = reinterpret_cast<uint32_t*>(to);
                               std::iota(first, first + size / 4, offset / 4);
                           }});
        offset += size;
    }
    const int64_t before = device->counters().bytes_in_use;
    device->upload(uploads);
    EXPECT_LE(device->counters().bytes_in_use - before, 32 << 20);
    target->invalidate();
    const auto* found = reinterpret_cast<const uint32_t*>(target->mapped());
    size_t wrong = 0;
    for (size_t i = 0; i < total / 4; i++) wrong += found[i] != i;
    EXPECT_EQ(wrong, 0);
}

TEST(Memory, CountsBytesAndRefusesTooMany) {
    const auto device = test_device();
    device->free_spare_buffers();
    const int64_t before = device->counters().bytes_in_use;
    auto buffer = device->create_buffer(1000, Memory::Device);
    EXPECT_EQ(device->counters().bytes_in_use, before + 1000);
    buffer.reset();
    EXPECT_THAT([&] { device->create_buffer(size_t{1} << 50, Memory::Device); },
                ThrowsMessage<Error>(HasSubstr("1125899906842624 bytes")));
    EXPECT_EQ(device->counters().bytes_in_use, before);
}

TEST(Teardown, WhatIsHeldOutlivesTheDeviceAndVulkan) {
    auto device = test_device();
    const auto buffer = device->create_buffer(bytes, Memory::Download);
    const auto list = device->create_command_list();
    list->begin();
    list->fill(whole(buffer), 1);
    list->barrier();
    add(*list, pipeline(*device, adder()), buffer, 2);
    list->end();
    device.reset();
    close_devices();
    run(*list);
    EXPECT_THAT(contents(buffer), Each(3));
    EXPECT_THAT(count_to(*test_device(), 2), Each(2));
}

TEST(Compiler, NamesTheFileAndLineOfAnError) {
    const auto compile = [] {
        compile_glsl("broken.comp", "// A comment\n#version 450\nvoid main() {\n  A = nothing;\n}\n",
                     "#define A int a\n#define B\n", SpirvTarget::Vulkan11);
    };
    EXPECT_THAT(compile, ThrowsMessage<Error>(HasSubstr("broken.comp:4: 'nothing'")));
    EXPECT_THAT([] { compile_shader({"absent.comp"}, SpirvTarget::Vulkan11); },
                ThrowsMessage<Error>(HasSubstr("no shader absent.comp")));
}

TEST(Compiler, WritesTheSpirvVersionOfTheTarget) {
    const Spirv oldest = compile_shader(adder(), SpirvTarget::Vulkan11);
    const Spirv newest = compile_shader(adder(), SpirvTarget::Vulkan13);
    EXPECT_EQ(oldest.at(1), 0x10300);
    EXPECT_EQ(newest.at(1), 0x10600);
    EXPECT_EQ(spirv_errors(oldest, SpirvTarget::Vulkan11), "");
    EXPECT_NE(spirv_errors(newest, SpirvTarget::Vulkan11), "");
}

}  // namespace
}  // namespace tessera
