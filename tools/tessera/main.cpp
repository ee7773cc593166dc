#include <CLI/CLI.hpp>

#include "api/cpu.h"
#include "tessera/commands.h"

namespace {

using namespace tessera::harness;

void add_target_options(CLI::App& command, Target& target, bool allow_cpu) {
    tessera::Features& features = target.features;
    CLI::Option* gpu =
        command.add_option("--gpu", target.gpu, "The device's number in `tessera info`")->check(CLI::NonNegativeNumber);
    if (allow_cpu) command.add_flag_callback("--cpu", [&] { target.gpu = Target::kCpu; }, "Use no GPU")->excludes(gpu);
    command.add_flag_callback(
        "--fp32", [&] { features.fp16_storage = features.fp16_arithmetic = false; }, "Use no fp16");
    command.add_flag_callback(
        "--no-matrices", [&] { features.cooperative_matrix = false; }, "Use no cooperative matrices");
    command.add_flag_callback(
        "--no-subgroup-ops", [&] { features.subgroup_ops = false; }, "Use no subgroup operations");
    command.add_flag_callback("--no-winograd", [&] { features.winograd = false; }, "Use no Winograd convolution");
}

void add_model_options(CLI::App& command, Request& request, bool allow_cpu) {
    Selection& selection = request.selection;
    command
        .add_option("MODEL", selection.sources,
                    "A .param file, a folder with an inputs.txt, or the name of one of benchncnn's networks. Without a "
                    ".bin file beside it, the weights are made up")
        ->required();
    command.add_option("--shape", selection.shapes, "Each input's extents, such as 224,224,3 or [64,10],[8]")
        ->type_name("W,H,C");
    command.add_option("--batch", selection.batch, "Items in each input")->check(CLI::PositiveNumber);
    command.add_option("--only", selection.only, "The models to take from a folder")->type_name("NAME,...");
    add_target_options(command, request.target, allow_cpu);
}

void add_profile_options(CLI::App& command, Request& request) {
    add_model_options(command, request, false);
    command.add_option("--repeats", request.repeats, "Runs to time")
        ->check(CLI::Range(1, 100000))
        ->capture_default_str();
    command.add_option("--top", request.top, "List only this many steps, slowest first")->check(CLI::PositiveNumber);
    command.add_option("--ceilings", request.ceilings, "What floors are computed from, in place of measuring it")
        ->type_name("TFLOPS,GB_PER_S,STEP_US")
        ->delimiter(',')
        ->expected(3)
        ->allow_extra_args(false)
        ->check(CLI::PositiveNumber);
    command.add_option("--trace", request.trace, "Write the steps for ui.perfetto.dev")->type_name("FILE");
}

void add_check_options(CLI::App& command, Request& request) {
    add_model_options(command, request, false);
    command.add_option("--tolerance", request.tolerance, "The relative error allowed [0.01, or 0.0001 in fp32]")
        ->check(CLI::PositiveNumber);
}

void add_tune_options(CLI::App& command, Request& request) {
    add_model_options(command, request, false);
    command.add_option("--candidates", request.candidates, "Tiles to time for each product")
        ->check(CLI::Range(2, 1000))
        ->capture_default_str();
    command.add_flag("--survey", request.survey, "List every tile's time, and store nothing");
}

void add_trained_model(CLI::App& command, Request& request) {
    command
        .add_option_function<std::string>(
            "MODEL", [&](const std::string& path) { request.selection.sources = {path}; },
            "A .param file, with its .bin beside it")
        ->required()
        ->check(CLI::ExistingFile);
}

void add_quantize_options(CLI::App& command, Request& request) {
    add_trained_model(command, request);
    command.add_option("OUT", request.destination, "A new .param file, which gets a .bin beside it")->required();
    command.add_option("--bits", request.blocks.bits, "Bits in a weight")
        ->check(CLI::IsMember({4, 6, 8}))
        ->capture_default_str();
    command.add_option("--block", request.blocks.size, "Weights that share a scale")
        ->check(CLI::IsMember({32, 64, 128}))
        ->capture_default_str();
}

void add_run_options(CLI::App& command, Request& request) {
    add_trained_model(command, request);
    command
        .add_option("INPUT", request.inputs,
                    "FILE.npy for each input in turn, or BLOB=FILE.npy. A picture is [c, h, w]")
        ->required();
    command.add_flag("--batched", request.batched, "Every array's first axis is the batch, as in [1, 3, 224, 224]");
    command.add_option("--extract", request.outputs, "Blobs to compute in place of the outputs")
        ->type_name("BLOB,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_option("-o,--out", request.folder, "Write each result to DIR/BLOB.npy")->type_name("DIR");
    add_target_options(command, request.target, true);
}

}  // namespace

int main(int argc, char** argv) try {
    Request request;
    request.target.threads = ncnn::get_cpu_count();
    CLI::App app("Inspects devices, and runs, explains and checks ncnn models.", "tessera");
    app.require_subcommand(1)->set_version_flag("--version", TESSERA_VERSION);

    bool all_well = false;
    const auto command = [&](const char* name, const char* purpose, bool (*action)(const Request&)) -> CLI::App& {
        CLI::App* added = app.add_subcommand(name, purpose)->callback([&, action] { all_well = action(request); });
        added->add_flag("--json", request.json, "Print one JSON object on a line for each result");
        return *added;
    };
    command("info", "List the GPUs and what each offers", info);
    add_model_options(command("plan", "Show a model's fused steps, kernels and memory", plan), request, true);
    add_profile_options(command("profile", "Show each step's time on the GPU beside its floor", profile), request);
    add_check_options(command("check", "Compare the GPU with the CPU, and name the first layer that differs", check),
                      request);
    add_tune_options(command("tune", "Time tiles for a model's products, and keep the fastest in the cache", tune),
                     request);
    add_run_options(command("run", "Run a model on .npy files", run), request);
    add_quantize_options(command("quantize", "Write a model with its matrices in blocks of few bits", quantize),
                         request);

    CLI11_PARSE(app, argc, argv);
    return all_well ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "tessera: %s\n", error.what());
    return 1;
}
