#include "benchncnn_arguments.h"

#include "api/benchmark.h"
#include "api/cpu.h"

namespace tessera::harness {
namespace {

template <class T>
T number(std::string_view name, std::string_view word, T least, T most) {
    const std::optional<T> value = parse_whole<T>(word);
    require(value && least <= *value && *value <= most, "expected ", name, " from ", least, " to ", most, ", found ",
            in_quotes(word));
    return *value;
}

void set_position(BenchncnnArguments& arguments, int position, const std::string& word) {
    switch (position) {
        case 0: arguments.loops = number("a loop count", word, 1, 10'000'000); break;
        case 1: arguments.target.threads = number("a thread count", word, 1, 1024); break;
        case 2: arguments.powersave = number("a powersave mode", word, 0, 2); break;
        case 3: arguments.target.gpu = number("a GPU", word, Target::kCpu, 255); break;
        case 4: arguments.cool_down = number("a cooling-down switch", word, 0, 1); break;
        default: fail("expected KEY=VALUE, found ", in_quotes(word));
    }
}

void set_key(BenchncnnArguments& arguments, const std::string& key, const std::string& value) {
    Selection& selection = arguments.selection;
    Features& features = arguments.target.features;
    const auto is_on = [&] { return number(key, value, 0, 1) == 1; };
    // clang-format off
    if (key == "param" || key == "models") selection.sources.push_back(value);
    else if (key == "only") selection.only = value;
    else if (key == "shape") selection.shapes = value;
    else if (key == "batch") selection.batch = number(key, value, 1, 65536);
    else if (key == "fp16") features.fp16_storage = features.fp16_arithmetic = is_on();
    else if (key == "matrices") features.cooperative_matrix = is_on();
    else if (key == "subgroups") features.subgroup_ops = is_on();
    else if (key == "winograd") features.winograd = is_on();
    else if (key == "tolerance") arguments.tolerance = number(key, value, 1e-9, 1.0);
    else if (key == "json") arguments.json = value;
    else if (key == "export") arguments.export_folder = value;
    else fail("there is no key ", in_quotes(key), "; --help lists them");
    // clang-format on
}

}  // namespace

BenchncnnArguments::BenchncnnArguments(std::span<const std::string> words) {
    target.threads = ncnn::get_physical_big_cpu_count();
    int position = 0;
    for (const std::string& word : words) {
        if (const size_t equals = word.find('='); equals != std::string::npos)
            set_key(*this, word.substr(0, equals), word.substr(equals + 1));
        else
            set_position(*this, position++, word);
    }
    if (tolerance == 0) tolerance = target.tolerance();
}

std::ofstream BenchncnnArguments::begin_report() const {
    const std::string device = target.device_name();
    std::ofstream file;
    if (!json.empty()) file.open(json);
    require(file.good(), "cannot write ", json);
    std::fprintf(stderr,
                 "loop_count = %d\nnum_threads = %d\npowersave = %d\ngpu_device = %d\ncooling_down = %d\ndevice = %s\n",
                 loops, target.threads, powersave, target.gpu, int{cool_down}, device.c_str());
    return file;
}

void BenchncnnArguments::pause() const {
    if (cool_down) ncnn::sleep(10'000);
}

}  // namespace tessera::harness
