// A few lines that expand into much inlined code, for naming addresses in.
#include <iostream>
#include <map>
#include <regex>

int main(int argc, char **argv)
{
	std::map<std::string, int> counts;

	for (std::string line; std::getline(std::cin, line);)
		counts[std::regex_replace(line, std::regex(argv[argc - 1]), "")]++;
	std::cout << counts.size() << '\n';
}
