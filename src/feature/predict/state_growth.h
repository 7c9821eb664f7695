/* The members' error trends, which outlast the monitor. */
#pragma once

#include "predict/model_growth.h"

error_trend_list trends_load(void);
/* A failure is not reported: it only delays a replacement. */
void trends_store(const error_trend_list *trends);
