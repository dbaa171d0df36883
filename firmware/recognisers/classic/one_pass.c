/* For kernels whose first scores are final. */
#include "recogniser.h"

bool recogniser_settle(const int32_t *scores, struct verdict *verdict)
{
	(void)scores;
	(void)verdict;
	return true;
}
