// As seed.c, for what only C++ and optimised local functions have: classes, unwinding, clones.
struct Base {
	virtual int kind() const;
	long id;
};

struct Owner : Base {
	Owner(const Owner &other);
	~Owner();
	int Base::*member;
};

union Either {
	float parts[2];
	_Complex float whole;
};

int Base::kind() const
{
	return 1;
}

__attribute__((noinline)) static double scale(int times, Either either, int /* unused */)
{
	return (double)times * either.parts[1];
}

long double pass(Owner owner, Base &base, Either either, int choice)
{
	try {
		switch (choice) {
		case 0:
			return scale(base.kind(), either, 1);
		case 1:
			return scale(3, either, 1) + 1;
		case 2:
			return Owner(owner).kind();
		case 3:
			return (long double)owner.id;
		case 4:
			return base.kind();
		default:
			return 0;
		}
	} catch (...) {
		return -1;
	}
}
